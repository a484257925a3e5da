from engine.terms import terms, weighted_terms

__all__ = ["terms", "weighted_terms"]
