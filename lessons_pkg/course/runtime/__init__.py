"""What runs a reader's code in the page: Pyodide, NumPy and an editor, pinned and copied in."""
