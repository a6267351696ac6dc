"""The one way in and out for every call: the catalog, the dispatcher, the reply and the audit log."""
