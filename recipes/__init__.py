"""Scripts that rebuild each folder of model_store/. Run them from the repository root with `python -m`."""
