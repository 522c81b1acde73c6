"""The tactical network: a value network that also plays out every next drop."""
