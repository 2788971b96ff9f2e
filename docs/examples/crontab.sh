# Reads or writes a crontab: crontab.sh read|write USER, where USER may be "own".
verb=$1
if [ "$2" = own ]; then set --; else set -- -u "$2"; fi

if [ "$verb" = write ]; then
    exec crontab "$@" -
fi
# Having no crontab is a state. Any other failure must stay a failure, or undo would take it for an empty one.
{ complaint=$(LC_ALL=C crontab "$@" -l 2>&1 >&3) && exit 0; } 3>&1
case $complaint in
    *"no crontab for"*) ;;
    *) printf '%s\n' "$complaint" >&2; exit 1 ;;
esac
