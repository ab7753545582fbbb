"""From measurements to what detectors look at: occasions, classes, references and windows."""
