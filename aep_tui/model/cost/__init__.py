"""What tokens would cost, where their emitter does not say."""
