"""The MCMC sampler of the population fit. docs/sampler.md gives its equations."""
