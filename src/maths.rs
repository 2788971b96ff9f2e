//! The few functions of C's maths library that the dependencies call. With them in the program, the linker leaves that
//! library out, and loading it took a twentieth of a hook that has nothing to save.

macro_rules! from_libm {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $kind),*) -> $result {
            libm::$name($($argument),*)
        }
    )*};
}

from_libm! {
    ldexp(fraction: f64, exponent: i32) -> f64;
    log(number: f64) -> f64;
    log2(number: f64) -> f64;
    pow(base: f64, exponent: f64) -> f64;
    powf(base: f32, exponent: f32) -> f32;
    sinf(angle: f32) -> f32;
}
