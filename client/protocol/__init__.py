"""The messages, errors and wire format that the client and the service share."""
