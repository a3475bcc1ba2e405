//! A SIMT interpreter for PTX.
