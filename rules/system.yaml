# The machine itself: processes, services, accounts, disks and settings.
rules:
  - id: kill
    match: {command: kill pkill killall}
    effect: externalizing
    reason: It signals processes, and undo cannot start them again.
    scope: {single_dash: true}
    examples: [kill -9 123, pkill -f server]
    cases:
      - {match: {flags_any: ["-0", -l]}, effect: safe, scope: {known_flags: ["-0", -l]}, examples: [kill -0 123]}
  - id: systemctl
    match: {command: systemctl service launchctl supervisorctl rc-service}
    effect: externalizing
    reason: It changes the state of a service.
    examples: [systemctl restart nginx]
    cases:
      - {match: {args_any: ["status", "is-*", "list", "list-*", "show", "cat", "print"], args_none: start stop restart reload enable disable mask kill}, effect: safe, examples: [systemctl status nginx]}
  - id: journalctl
    match: {command: journalctl}
    effect: safe
    scope: {flag_args: -u -n -p -o -t -S -U -g --unit --since --until --lines --output, known_flags: -f -e -x -b -r -k -q --no-pager --user --follow --disk-usage}
    examples: [journalctl -u nginx -n 50]
    cases:
      - {match: {flags_any: --vacuum-time --vacuum-size --vacuum-files}, effect: irreversible, reason: It deletes system logs., examples: [journalctl --vacuum-time=1d]}
  - id: crontab
    match: {command: crontab}
    effect: irreversible
    reason: It replaces or removes the whole table of scheduled jobs.
    scope: {flag_args: -u}
    examples: [crontab -r, crontab a.txt]
    cases:
      - {match: {flags_any: -l, flags_none: -r -e}, effect: safe, examples: [crontab -l]}
  - id: power
    match: {command: shutdown reboot halt poweroff}
    effect: irreversible
    reason: It stops the machine, and whatever is not saved is lost.
    examples: [shutdown -h now]
  - id: format-disk
    match: {command: mkfs mke2fs mkdosfs mkntfs mkexfatfs mkswap wipefs blkdiscard newfs_apfs newfs_hfs newfs_msdos newfs_exfat}
    effect: irreversible
    reason: &disk It erases a disk or a volume.
    scope: {paths: positional, only_existing: true, flag_args: -d}
    examples: [mkfs.ext4 /dev/sdb1, "mkfs.ext4 a.txt 10M => a.txt"]
  - id: drive
    match: {command: nvme hdparm badblocks}
    effect: unknown
    examples: [nvme list]
    cases:
      - {match: {args_any: [format, sanitize, write-zeroes, delete-ns, "--security-erase*", "--trim-sector-ranges*"]}, effect: irreversible, reason: *disk, examples: [nvme format /dev/nvme0n1, hdparm --security-erase x /dev/sdb]}
      - {match: {flags_any: -w}, effect: irreversible, reason: *disk, examples: [badblocks -wsv /dev/sdb]}
  - id: partition
    match: {command: fdisk sfdisk gdisk sgdisk parted}
    effect: irreversible
    reason: It rewrites a partition table.
    examples: [parted /dev/sdb mklabel gpt]
    cases:
      - {match: {flags_any: -l --list}, effect: safe, examples: [fdisk -l]}
  - id: remove-volume
    match: {command: lvremove vgremove pvremove lvreduce}
    effect: irreversible
    reason: *disk
    examples: [lvremove vg/data]
  - id: volumes
    match: {command: diskutil zfs zpool btrfs cryptsetup mdadm}
    effect: unknown
    scope: {service: true}
    examples: [zfs snapshot tank@now]
    cases:
      - {match: {subcommand: list|info|status|get}, effect: safe, examples: [diskutil list]}
      - {match: {last_operand: sync, max_operands: 1}, effect: safe, examples: [zpool sync]}
      - {match: {args_any: ["erase*", "delete*", "zeroDisk", "partitionDisk", "destroy", "rollback", "luksFormat", "--zero-superblock"]}, effect: irreversible, reason: *disk, examples: [diskutil eraseDisk APFS x disk2, zfs destroy tank/x]}
  - id: disk-images
    match: {command: hdiutil losetup udisksctl}
    effect: unknown
    examples: [hdiutil detach /Volumes/x]
  - id: mount
    match: {command: mount umount swapon swapoff}
    effect: externalizing
    reason: It changes what is mounted.
    examples: [umount /mnt]
    cases:
      - {match: {max_operands: 0}, effect: safe, scope: {known_flags: -l --show}, examples: [mount]}
  - id: accounts
    match: {command: useradd usermod groupadd adduser passwd chpasswd chsh}
    effect: externalizing
    reason: It changes an account on this machine.
    examples: [usermod -aG docker me]
  - id: remove-account
    match: {command: userdel deluser groupdel}
    effect: irreversible
    reason: It removes an account, and perhaps its home folder.
    examples: [userdel -r old]
  - id: firewall
    match: {command: iptables ip6tables nft ufw firewall-cmd pfctl}
    effect: externalizing
    reason: It changes the firewall.
    examples: [iptables -F]
    cases:
      - {match: {subcommand: status|list}, effect: safe, examples: [ufw status]}
      - {match: {flags_any: -L -S --list-all, flags_none: -Z -F}, effect: safe, examples: [iptables -nL]}
  - id: ip
    match: {command: ip ifconfig route}
    effect: externalizing
    reason: It changes the network settings.
    examples: [ip link set eth0 down]
    cases:
      - {match: {args_any: exec -b -batch}, effect: unknown, examples: [ip netns exec x ls]}
      - {match: {args_any: flush -f}, effect: externalizing, reason: It changes the network settings., examples: [route -f, route -n flush]}
      - {match: {max_operands: 1}, effect: safe, examples: [ip addr]}
      - {match: {subcommand: "* show|list|get"}, effect: safe, examples: [ip route get 1.1.1.1]}
  - id: sysctl
    match: {command: sysctl}
    effect: safe
    examples: [sysctl -n hw.ncpu]
    cases:
      - {match: {args_any: ["*=*", -p, --system, --load]}, effect: externalizing, reason: It changes a setting of the running kernel., examples: [sysctl -w vm.swappiness=1]}
  - id: defaults
    match: {command: defaults gsettings dconf}
    effect: irreversible
    reason: It overwrites a setting that the desktop keeps.
    examples: [defaults write com.apple.dock autohide -bool true]
    cases:
      - {match: {subcommand: "read|read-type|domains|find|get|list|list-*|dump"}, effect: safe, examples: [defaults read com.apple.dock]}
      - {match: {subcommand: export}, effect: destructive, scope: {paths: positional-last}, examples: ["defaults export x out => out"]}
  - id: keychain
    match: {command: security secret-tool pass op}
    effect: unknown
    scope: {service: true}
    examples: [security find-identity]
    cases:
      - {match: {args_any: ["delete*", rm, clear]}, effect: irreversible, reason: It deletes a stored secret., examples: [security delete-generic-password -s x]}
  - id: clipboard
    match: {command: pbcopy wl-copy}
    effect: externalizing
    reason: It replaces what is on the clipboard.
    examples: [pbcopy]
  - id: open
    match: {command: open xdg-open code cursor subl}
    effect: unknown
    reason: It hands over to another application.
    examples: [open a.txt]
  - id: mail
    match: {command: mail mailx sendmail msmtp mutt lp lpr}
    effect: externalizing
    reason: It sends mail or prints.
    examples: [mail -s hello me@example.com]
  - id: dotfiles
    match: {command: stow chezmoi}
    effect: unknown
    scope: {path_flags: -t --target}
    examples: ["stow -t src x => src"]
