"""The recipe `clinical`: a random forest on lab values and findings."""
