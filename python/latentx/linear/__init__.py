"""Linear latent models: factors, paired views, identities and independent sources."""
