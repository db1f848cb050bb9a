# shellcheck shell=bash
# What the demos share. A demo is a bash script like this, whose opening comment is its --help:
#
#   #!/bin/bash
#   # Usage: pipelines/corners [VIDEO]
#   # shellcheck source=pipelines/common.sh
#   source "$(dirname "$0")/common.sh"
#   demo_start 0 1 "$@"
#   demo_source "${1-}"
#   demo_run "${DEMO_SOURCE[@]}" ! cvclharris ! cvcloverlay
#
# demo_start MIN MAX "$@"   Checks the number of arguments, installs what is missing and builds.
# demo_source [VIDEO] [PICTURE]
#                           Sets the array DEMO_SOURCE to elements that give raw video: of VIDEO if it
#                           is not empty, else the camera, else PICTURE (the portrait) in motion.
# demo_run WORD...          Plays these elements into a window. With no display it writes NAME.webm
#                           and NAME.jsonl, after the script's name, and says where.
# demo_play WORD...         Plays a whole pipeline, for a demo with sinks of its own.
# demo_picture NAME         Prints the path of a picture of python3-skimage, such as astronaut.png.
# demo_need_file FILE       Ends the demo unless FILE is readable; installs the video decoders.
# demo_fail MESSAGE         Ends the demo.
#
# Words are those of gst-launch-1.0, one element, property or link in each. In a word of the form
# "property=$value" the value is taken as it is, so it needs no escaping. Playing prints the device,
# the frame rate and each analysing element's time; Ctrl-C ends it with the files complete.
#
# CVCL_CAMERA        a device (default: the first /dev/video*), `none`, or a source in gst-launch
#                    syntax, such as `libcamerasrc`
# CVCL_DEMO_SECONDS  how much video to play (default: 10 of a camera or picture when there is no
#                    display, else all)
# CVCL_DEMO_OUTPUT   the folder for what is written (default: build/demo)
# CVCL_BUILD         a finished build to use; nothing is installed or built
set -euo pipefail

DEMO_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
DEMO_BUILD=${CVCL_BUILD:-$DEMO_ROOT/build}
DEMO_OUTPUT=${CVCL_DEMO_OUTPUT:-$DEMO_BUILD/demo}
DEMO_SOURCE=()
demo_seconds=0

demo_fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

demo_help() {
  sed -n '1d; /^# shellcheck/d; /^#/!q; s/^# \?//p' "$0"
}

demo_start() {
  local min=$1 max=$2
  shift 2

  if [[ ${1-} == -h || ${1-} == --help ]]; then
    demo_help
    exit
  elif (($# < min || $# > max)); then
    demo_help >&2
    exit 2
  fi
  if [[ -z ${CVCL_BUILD-} ]]; then
    "$DEMO_ROOT/build-aux/setup"
    ninja -C "$DEMO_BUILD" gst/libgstcvcl.so common/GstCvcl-1.0.typelib >&2
  fi
  export GST_PLUGIN_PATH=$DEMO_BUILD/gst${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}
  export GST_REGISTRY=$DEMO_BUILD/registry.bin
  export GI_TYPELIB_PATH=$DEMO_BUILD/common${GI_TYPELIB_PATH:+:$GI_TYPELIB_PATH}
  export LD_LIBRARY_PATH=$DEMO_BUILD/common${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

demo_picture() {
  local folder

  folder=$("$DEMO_ROOT/build-aux/setup" pictures) || demo_fail "Cannot fetch the sample pictures."
  echo "$folder/$1"
}

demo_need_file() {
  [[ -r $1 && ! -d $1 ]] || demo_fail "Cannot read the file $1. Check its name."
  [[ -n ${CVCL_BUILD-} ]] || "$DEMO_ROOT/build-aux/setup" video
}

demo_has_display() {
  [[ -n ${DISPLAY-} ]]
}

demo_find_camera() {
  local device

  for device in /dev/video*; do
    if [[ -r $device && -w $device ]]; then
      echo "$device"
      return
    elif [[ -e $device ]]; then
      echo "No permission to open $device. Join the group 'video' to use it." >&2
    fi
  done
  echo none
}

demo_source() {
  local video=${1-} picture=${2-} camera
  # Left to itself a webcam picks its largest mode, which often has five frames a second.
  local mode=width=640,height=480,framerate=30/1

  if [[ -n $video ]]; then
    demo_need_file "$video"
    echo "Source: $video"
    # With sound tracks left unlinked, decodebin can miss the end of the file.
    DEMO_SOURCE=(filesrc "location=$video" ! decodebin "caps=video/x-raw(ANY)"
      expose-all-streams=false ! videoconvert ! videoflip video-direction=auto
      ! videoconvert ! queue max-size-buffers=3)
    return
  fi

  demo_has_display || demo_seconds=10
  camera=${CVCL_CAMERA:-$(demo_find_camera)}
  if [[ $camera == none ]]; then
    [[ -n $picture ]] || picture=$(demo_picture astronaut.png)
    echo "Source: no camera, so ${picture##*/} in motion"
    # play.py moves the picture on the element named drift.
    DEMO_SOURCE=(filesrc "location=$picture" ! decodebin ! videoconvert ! imagefreeze
      ! "video/x-raw,format=I420,framerate=30/1" ! compositor name=drift background=black
      ! "video/x-raw,format=I420,$mode")
    return
  fi

  echo "Source: $camera"
  DEMO_SOURCE=("$camera")
  [[ $camera != /* ]] || DEMO_SOURCE=(v4l2src "device=$camera")
  DEMO_SOURCE+=(! capsfilter "caps=video/x-raw,$mode;image/jpeg,$mode;image/jpeg;video/x-raw"
    ! decodebin ! videoconvert ! queue leaky=downstream max-size-buffers=2)
}

demo_play() {
  /usr/bin/python3 "$DEMO_ROOT/pipelines/play.py" "${CVCL_DEMO_SECONDS:-$demo_seconds}" "$@"
}

demo_run() {
  local name=${0##*/}
  local stem=$DEMO_OUTPUT/${name%.*}

  if demo_has_display; then
    echo "Close the window or press Ctrl-C to stop."
    demo_play "$@" ! videoconvert ! autovideosink
    return
  fi
  mkdir -p "$DEMO_OUTPUT"
  demo_play "$@" ! tee name=results \
    results. ! queue ! cvcljsonenc ! filesink "location=$stem.jsonl" \
    results. ! queue ! videoconvert ! video/x-raw,format=I420 \
    ! vp8enc deadline=1 cpu-used=8 end-usage=cq cq-level=8 target-bitrate=8000000 \
    ! webmmux ! filesink "location=$stem.webm"
  echo "There is no display, so the video is in $stem.webm"
  echo "and the results are in $stem.jsonl"
}
