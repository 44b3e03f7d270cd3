"""Clinical risk: is this nodule malignant, by lab values and described findings?"""
