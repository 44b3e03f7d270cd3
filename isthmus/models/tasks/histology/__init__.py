"""Which histology does an H&E section show?"""
