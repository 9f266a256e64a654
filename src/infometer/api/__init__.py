"""Public functions and classes that check input and join the layers below."""
