"""A physician's own opinion on a case, and the site's rule that it comes before the model's."""
