//! Stock files are never misread in silence.
