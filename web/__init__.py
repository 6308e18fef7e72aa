"""The viewer: static files that the ingress serves."""
