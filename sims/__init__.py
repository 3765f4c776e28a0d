"""The laboratory that checks the theorems of RCGDM by experiment."""
