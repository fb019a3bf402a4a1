"""The rows, a module for each area. Peers are imported only inside their own contenders."""
