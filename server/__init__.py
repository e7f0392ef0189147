"""The REST API, the case store and the reading page."""
