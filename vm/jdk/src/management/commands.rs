//! The DiagnosticCommand MBean's view of the diagnostic commands.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::LazyLock;

use midden_runtime::known::STRING;
use midden_runtime::{Handle, Result, Thread, errors};

use crate::entry::entry;
use crate::settings::settings;
use crate::tools::{BeanCommand, BeanParameter};

static COMMANDS: LazyLock<Vec<BeanCommand>> = LazyLock::new(|| settings().tools.bean_commands());

/// `dcmdInfo`
#[repr(C)]
pub(super) struct CommandInfo {
    name: *const c_char,
    help: *const c_char,
    impact: *const c_char,
    permission_class: *const c_char,
    permission_name: *const c_char,
    permission_action: *const c_char,
    parameters: i32,
    is_enabled: bool,
}

/// `dcmdArgInfo`
#[repr(C)]
pub(super) struct ParameterInfo {
    name: *const c_char,
    help: *const c_char,
    type_name: *const c_char,
    default: *const c_char,
    is_mandatory: bool,
    is_option: bool,
    is_repeatable: bool,
    /// Among the arguments; -1 for an option.
    position: i32,
}

entry! {
    pub(super) fn GetDiagnosticCommands(thread) -> Handle {
        let names: Vec<_> = COMMANDS.iter().map(|command| command.name.to_string_lossy()).collect();
        thread.new_object_array(STRING.get(), names, |thread, name| thread.new_string(&name).map(Some))
    }

    pub(super) fn GetDiagnosticCommandInfo(thread, names: Handle, infos: *mut CommandInfo) -> () {
        for index in 0..names.length(thread) {
            let name = names.element(thread, index);
            let command = find(thread, name)?;
            // SAFETY: libmanagement_ext passes room for one for each name.
            unsafe { infos.add(index).write(describe(command)) };
        }
        Ok(())
    }

    pub(super) fn GetDiagnosticCommandArgumentsInfo(thread, name: Option<Handle>, infos: *mut ParameterInfo) -> () {
        let parameters = &find(thread, name)?.parameters;
        for (index, parameter) in parameters.iter().enumerate() {
            // SAFETY: libmanagement_ext passes room for as many as the command's info says.
            unsafe { infos.add(index).write(describe_parameter(parameter, &parameters[..index])) };
        }
        Ok(())
    }

    pub(super) fn ExecuteDiagnosticCommand(thread, line: Handle) -> Handle {
        let line = line.text(thread);
        let output = settings().tools.run_bean_command(thread, &line)?;
        thread.new_string(&output)
    }

    /// The set of commands never changes, so there is nothing to notify of.
    pub(super) fn SetDiagnosticFrameworkNotificationEnabled(_thread, _is_enabled: bool) -> () {
        Ok(())
    }
}

fn find(thread: &mut Thread, name: Option<Handle>) -> Result<&'static BeanCommand> {
    let name = thread.non_null(name)?.text(thread);
    let command = COMMANDS.iter().find(|command| command.name.to_bytes() == name.as_bytes());
    command.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Unknown diagnostic command"))
}

fn or_null(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(ptr::null(), CStr::as_ptr)
}

fn describe(command: &BeanCommand) -> CommandInfo {
    CommandInfo {
        name: command.name.as_ptr(),
        help: command.help.as_ptr(),
        impact: command.impact.as_ptr(),
        permission_class: command.permission.class.as_ptr(),
        permission_name: command.permission.name.as_ptr(),
        permission_action: or_null(command.permission.action),
        parameters: command.parameters.len() as i32,
        is_enabled: true,
    }
}

fn describe_parameter(parameter: &BeanParameter, earlier: &[BeanParameter]) -> ParameterInfo {
    let position = earlier.iter().filter(|earlier| !earlier.is_option).count() as i32;
    ParameterInfo {
        name: parameter.name.as_ptr(),
        help: parameter.help.as_ptr(),
        type_name: parameter.type_name.as_ptr(),
        default: or_null(parameter.default),
        is_mandatory: parameter.is_mandatory,
        is_option: parameter.is_option,
        is_repeatable: false,
        position: if parameter.is_option { -1 } else { position },
    }
}
