"""Makes the weights in engine/retain/extract from model-labelled examples."""
