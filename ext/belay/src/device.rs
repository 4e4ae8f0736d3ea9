//! Naming and opening devices.

use belay_core::{Device, error};
use belay_tensor::{cuda, device};
use magnus::RModule;

use crate::frame::Frame;
use crate::ruby::{self, Result, Value};
use crate::{fiber, handle, wait};

pub fn init(belay: RModule, native: RModule) {
    ruby::define_singleton(belay, &[("cuda_count", method!(0, |_, []| Ok(cuda::count())))]);
    let private = [
        ("device_of", method!(1, |_, [array]| Ok(handle::get(&array)?.device().index()))),
        ("find_device", method!(1, |_, [name]| find(name).map(Device::index))),
        ("open_device", method!(1, |_, [name]| open(name, "device").map(Device::index))),
        ("default_device", method!(0, |this, []| Ok(fiber::default_device(this.gvl()).index()))),
    ];
    ruby::define_singleton(native, &private);
}

/// A GPU's ordinal, or `None` for the CPU.
fn parse(mut value: Value) -> Result<Option<usize>> {
    if !value.is_name() {
        value = ruby::convert_in_ruby("Device", "name_of", value)?;
    }
    let parsed = value.with_name(|name| match name {
        b"cpu" => Some(None),
        b"cuda" => Some(Some(0)),
        _ => {
            let digits = name.strip_prefix(b"cuda:").filter(|digits| digits.iter().all(u8::is_ascii_digit))?;
            str::from_utf8(digits).ok()?.parse().ok().map(Some)
        }
    });
    Ok(parsed.flatten().ok_or_else(|| error!(Device, "unknown device {value}; use :cpu, :cuda or \"cuda:1\""))?)
}

/// Checks that it exists, without opening it.
fn find(value: Value) -> Result<Device> {
    Ok(parse(value)?.map(cuda::check_ordinal).transpose()?.map_or(Device::Cpu, Device::Cuda))
}

/// Other threads run while the driver starts.
pub fn open(value: Value, _: &str) -> Result<Device> {
    let Some(ordinal) = parse(value)? else { return Ok(Device::Cpu) };
    let device = match u8::try_from(ordinal) {
        Ok(ordinal) if (ordinal as usize) < Device::MOST_GPUS && cuda::opened(ordinal).is_ok() => Device::Cuda(ordinal),
        _ => wait::without_gvl(|| device::open(ordinal))??,
    };
    Frame::empty(value.gvl(), "device").attempt(|call| device::connect(call, device)).map(|()| device)
}
