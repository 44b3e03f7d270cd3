"""How the models and the service are doing at this site."""
