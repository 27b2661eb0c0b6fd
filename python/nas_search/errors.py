"""What the program's errors and warnings become."""


class NasError(RuntimeError):
    """The program failed. The text is its own message."""


class NasInputError(NasError, ValueError):
    """The program refused the data or the settings."""


class NasWarning(UserWarning):
    """Something is amiss with the data or the model."""
