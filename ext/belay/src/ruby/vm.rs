//! The interpreter as a whole.

use std::ffi::CStr;

use magnus::value::ReprValue;
use magnus::{ArgList, Ruby, kwargs};

use super::{Result, Value, api};

/// A build for another Ruby loads without complaint, and then misreads its objects.
pub fn check_version(ruby: &Ruby) -> Result<(), magnus::Error> {
    let built = format!("{}.{}.", rb_sys::RUBY_API_VERSION_MAJOR, rb_sys::RUBY_API_VERSION_MINOR);
    // SAFETY: the symbol is a constant C string in every Ruby.
    let running = unsafe { CStr::from_ptr((&raw const rb_sys::ruby_version).cast()) }.to_string_lossy();
    if running.starts_with(&built) {
        return Ok(());
    }
    let message = format!("Belay was built for Ruby {built}x, and this is Ruby {running}; build or install it again");
    Err(magnus::Error::new(ruby.exception_load_error(), message))
}

fn call(module: &str, method: &str, arguments: impl ArgList) -> Result<magnus::Value> {
    let belay: magnus::Value = api().class_object().funcall("const_get", ("Belay",))?;
    let autoload: magnus::Value = belay.funcall("const_get", ("Autoload",))?;
    Ok(autoload.funcall::<_, _, magnus::Value>("fetch", (module,))?.funcall(method, arguments)?)
}

/// Calls a method of one of Belay's private Ruby modules. Returns whether it gave a true value.
pub fn call_belay(module: &str, method: &str, arguments: impl ArgList) -> Result<bool> {
    call(module, method, arguments).map(ReprValue::to_bool)
}

/// What such a method makes of `value`.
pub fn convert_in_ruby<'gvl>(module: &str, method: &str, value: Value<'gvl>) -> Result<Value<'gvl>> {
    Ok(value.gvl().value(call(module, method, (value,))?))
}

/// Ruby may make a minor collection a major one of its own. If that is `incremental` it only begins, and goes on in steps.
pub fn start_gc(is_major: bool, incremental: bool) -> Result<()> {
    let options = kwargs!(&api(), "full_mark" => is_major, "immediate_mark" => !incremental);
    let _: magnus::Value = api().module_gc().funcall("start", (options,))?;
    Ok(())
}

/// Whether Ruby is between two steps of a major collection. Starting another would finish that at once.
pub fn is_gc_marking() -> Result<bool> {
    let state: magnus::Symbol = api().module_gc().funcall("latest_gc_info", (api().to_symbol("state"),))?;
    Ok(state.name()? == "marking")
}

pub fn gc_stat(name: &str) -> Result<usize> {
    Ok(api().gc_stat(name)?)
}

pub fn gc_count() -> usize {
    api().gc_count()
}

pub fn is_gc_disabled() -> bool {
    api().gc_enable() && !api().gc_disable()
}

pub fn adjust_memory_usage(bytes: isize) {
    api().gc_adjust_memory_usage(bytes);
}

/// The hook runs after the last Ruby code, and must touch no Ruby object.
pub fn at_shutdown(hook: extern "C" fn(*mut rb_sys::ruby_vm_t)) {
    // SAFETY: the hook is a plain function, which lives for ever.
    unsafe { rb_sys::ruby_vm_at_exit(Some(hook)) };
}
