"""Where manifests come from, with one module for each tool. Each source yields manifest sets."""
