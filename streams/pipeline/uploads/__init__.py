"""Files and lines that came over HTTP: kept on disk from the moment they are accepted, and loaded from there."""
