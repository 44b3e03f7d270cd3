"""A case's lab values, their import, and the site's reference ranges."""
