//! The functions of `Math` whose Java code allocates. HotSpot's intrinsics do not, so a collector must not see that here.
//!
//! The interpreter and compiled code both call these, and so give the same bits.

/// `Math.fma`. The processor's instruction if it has one, and otherwise the same result from software.
pub extern "C" fn fma_double(x: f64, y: f64, z: f64) -> f64 {
    x.mul_add(y, z)
}

/// The same for floats.
pub extern "C" fn fma_float(x: f32, y: f32, z: f32) -> f32 {
    x.mul_add(y, z)
}

/// `Math.pow`, with the results of `StrictMath.pow`: both that and `libm` follow fdlibm.
pub extern "C" fn pow(x: f64, y: f64) -> f64 {
    // C99 has 1 here.
    if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { libm::pow(x, y) }
}
