"""PanSR (Žust and Kristan, arXiv 2412.10589), one file per idea of the paper."""
