"""From rows to verdicts. Nothing here simulates."""
