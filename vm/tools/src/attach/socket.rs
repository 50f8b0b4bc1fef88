//! The files through which a tool finds the VM. They lie in a folder where every user may plant names and links.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use rustix::net::sockopt::socket_peercred;
use rustix::process::{Uid, getegid};

/// Listens at `path`. The socket is finished in a private folder and then renamed, so it is never open to others, and
/// whatever had the name is replaced without being followed.
pub(super) fn bind(path: &Path) -> io::Result<UnixListener> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".midden_attach").permissions(Permissions::from_mode(0o700));
    let private = builder.tempdir_in(path.parent().expect("the socket is in a folder"))?;
    let draft = private.path().join("socket");
    let socket = UnixListener::bind(&draft)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
    // The tools check the group too, and a folder can impose its own.
    chown(&draft, None, Some(getegid().as_raw()))?;
    fs::rename(&draft, path)?;
    Ok(socket)
}

pub(super) fn is_in_place(path: &Path, user: Uid) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket() && file.uid() == user.as_raw())
}

/// Whether `user` has made a file at `path`. A link to some file of theirs, which another user could make, is not one.
pub(super) fn is_trigger(path: &Path, user: Uid) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.nlink() == 1 && file.uid() == user.as_raw())
}

pub(super) fn is_from(client: &UnixStream, user: Uid) -> bool {
    socket_peercred(client).is_ok_and(|peer| peer.uid == user)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use rustix::process::geteuid;

    use super::*;

    fn stranger() -> Uid {
        Uid::from_raw(geteuid().as_raw() + 1)
    }

    #[test]
    fn a_planted_link_is_replaced_and_its_target_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let [path, target] = ["socket", "target"].map(|name| folder.path().join(name));
        fs::write(&target, "precious").unwrap();
        fs::set_permissions(&target, Permissions::from_mode(0o644)).unwrap();
        symlink(&target, &path).unwrap();

        let _socket = bind(&path).unwrap();
        assert!(is_in_place(&path, geteuid()));
        assert_eq!([&path, &target].map(|file| fs::metadata(file).unwrap().mode() & 0o777), [0o600, 0o644]);
        assert_eq!(fs::read(&target).unwrap(), b"precious");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "the private folder is gone");
    }

    #[test]
    fn a_trigger_is_a_plain_file_of_the_users() {
        let folder = tempfile::tempdir().unwrap();
        let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
        fs::write(&file, "").unwrap();
        assert!(is_trigger(&file, geteuid()));
        assert!(!is_trigger(&file, stranger()));
        symlink(&file, &soft).unwrap();
        assert!(!is_trigger(&soft, geteuid()));
        fs::hard_link(&file, &hard).unwrap();
        assert!(!is_trigger(&hard, geteuid()));
    }

    #[test]
    fn a_peer_is_known_by_its_user() {
        let (client, _server) = UnixStream::pair().unwrap();
        assert!(is_from(&client, geteuid()));
        assert!(!is_from(&client, stranger()));
    }
}
