"""Drop-in parts for scikit-learn."""
