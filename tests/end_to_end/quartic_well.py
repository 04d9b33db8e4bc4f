"""The cheap case on a line that the Python package is tested and timed on."""


def quartic_well(end: float) -> str:
    """It ends within [time], so more keys of that table may follow."""
    return f"""
[target]
kind = "formula"
dimension = 1
potential = "x0^2/2 + c*x0^4"
parameters = {{ c = 0.1 }}
[start]
mean = [1.0]
covariance = 0.5
[time]
end = {end}
"""
