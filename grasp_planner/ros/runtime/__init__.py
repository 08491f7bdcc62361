"""What every node needs: spinning, timers, parameters and frames."""
