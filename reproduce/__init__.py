"""The experiments of both papers, on shapwise's public interface. See README.md."""
