"""The table jobs: a source in, a result out."""
