//! The library marks each method that HotSpot may replace with `@IntrinsicCandidate`. Every one of them must have an
//! intrinsic here too, or be in `without.txt`. So an intrinsic is not lost unnoticed when a JDK renames its method.

#[path = "../support/mod.rs"]
mod support;

use std::fs;

use midden_classfile::{ClassFile, MethodDescriptor, flags};
use midden_jit::Signature;

const CANDIDATE: &str = "Ljdk/internal/vm/annotation/IntrinsicCandidate;";

#[test]
fn every_candidate_of_the_library_is_accounted_for() {
    let folder = tempfile::TempDir::new().unwrap();
    let image = support::java_home().join("lib/modules");
    let [folder_name, image] = [folder.path(), &image].map(|path| path.to_str().unwrap());
    support::jdk_tool("jimage", ["extract", "--include", "regex:/java.base/.*", "--dir", folder_name, image]);

    let lines = include_str!("without.txt").lines().filter(|line| !line.starts_with('#'));
    let excused: Vec<_> = lines.flat_map(str::split_whitespace).map(|it| glob::Pattern::new(it).unwrap()).collect();
    let (mut intrinsics, mut lost) = (0, Vec::new());
    for path in support::files(folder.path(), "**/*.class") {
        let bytes = fs::read(path).unwrap();
        let file = ClassFile::parse(&bytes).unwrap();
        for method in file.methods.iter().filter(|method| method.attributes.has_annotation(&file.pool, CANDIDATE)) {
            let descriptor = MethodDescriptor::parse(method.descriptor).unwrap();
            let is_native = method.flags & flags::NATIVE != 0;
            let name = format!("{}.{}", file.name.to_string().rsplit('/').next().unwrap(), method.name);
            if (Signature { class: file.name.0, name: method.name.0, descriptor, is_native }).is_intrinsic() {
                intrinsics += 1;
            } else if !excused
                .iter()
                .any(|pattern| pattern.matches(&format!("{name}{}", method.descriptor)) || pattern.matches(&name))
            {
                lost.push(format!("{name}{}", method.descriptor));
            }
        }
    }
    assert!(intrinsics > 150, "only {intrinsics} intrinsics were found");
    assert!(lost.is_empty(), "these have no intrinsic:\n{}", lost.join("\n"));
}
