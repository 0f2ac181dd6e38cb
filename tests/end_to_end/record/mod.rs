//! Recording, and the commands that read captures.
