//! `jvmtiInterface_1`, by the numbers that the specification gives its functions.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::abi::{Error, Status};
use super::{classes, events, general, monitors, sampling, tags, threads};

pub(super) type Table = [usize; 156];

/// The functions that need a capability which Midden does not offer.
const BEYOND_CAPABILITIES: &[RangeInclusive<usize>] = &[
    5..=8,
    10..=11,
    20..=30,
    38..=39,
    41..=44,
    59..=59,
    63..=63,
    67..=67,
    72..=75,
    77..=77,
    80..=87,
    90..=90,
    92..=93,
    118..=119,
    123..=123,
    134..=137,
    146..=146,
    152..=153,
    155..=155,
];

macro_rules! place {
    ($table:ident, $($module:ident { $($number:literal $function:ident)* })*) => {
        $($($table[$number - 1] = $module::$function as *const () as usize;)*)*
    };
}

pub(super) static FUNCTIONS: LazyLock<Table> = LazyLock::new(|| {
    let mut table = [not_available as *const () as usize; _];
    for number in BEYOND_CAPABILITIES.iter().cloned().flatten() {
        table[number - 1] = must_possess_capability as *const () as usize;
    }
    place! {
        table,
        events { 2 set_event_notification_mode 122 set_event_callbacks }
        threads {
            4 get_all_threads 9 get_thread_info 12 run_agent_thread 16 get_frame_count 18 get_current_thread
            102 get_thread_local_storage 103 set_thread_local_storage 104 get_stack_trace
        }
        monitors { 31 create 32 destroy 33 enter 34 exit 35 wait 36 notify_all 37 notify_all }
        classes {
            40 get_named_module 45 is_modifiable_class 48 get_class_signature 49 get_class_status 50 get_source_file_name
            51 get_class_modifiers 52 get_class_methods 55 is_interface 56 is_array_class 57 get_class_loader
            64 get_method_name 65 get_method_declaring_class 66 get_method_modifiers 70 get_line_number_table
            76 is_method_native 78 get_loaded_classes 79 get_class_loader_classes
            149 add_to_bootstrap_class_loader_search 151 add_to_system_class_loader_search
        }
        tags {
            58 get_object_hash_code 106 get_tag 107 set_tag 108 force_garbage_collection 114 get_objects_with_tags
            116 iterate_through_heap 154 get_object_size
        }
        general {
            46 allocate 47 deallocate 88 get_version_number 89 get_capabilities 124 get_extensions 125 get_extensions
            127 dispose_environment 128 get_error_name 129 get_jlocation_format 131 get_system_property 133 get_phase
            139 get_time 140 get_potential_capabilities 142 add_capabilities 143 relinquish_capabilities
            147 get_environment_local_storage 148 set_environment_local_storage
        }
        sampling { 156 set_heap_sampling_interval }
    }
    table
});

extern "C" fn not_available() -> Status {
    Err(Error::NOT_AVAILABLE)
}

extern "C" fn must_possess_capability() -> Status {
    Err(Error::MUST_POSSESS_CAPABILITY)
}
