"""Probabilities in words."""


def percent(probability: float) -> str:
    """Never 0% or 100%: no evidence here is strong enough for certainty."""
    if probability < 0.001:
        return "<0.1%"
    if probability > 0.99:
        return ">99%"
    return f"{probability:.1%}" if probability < 0.0995 else f"{probability:.0%}"
