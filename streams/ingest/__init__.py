"""First stage: unpacks a file and cuts it into chunks of whole records."""
