// The scanner's loop, which follows the steps of a layout. No user's text is part of it: layouts are data in its memory.
// A NUL follows the input, and ends every value and fails every comparison.
// Positions move by branches rather than by adding a test's result, so that the processor can read ahead.
import { BACKSLASH, CR, DOT } from '../ascii.ts';
import { KIND, LANE, MEMORY, STEP } from './memory.ts';
import { any, APPEND_DIGITS, byte, declineIf, MOST_DIGITS, step } from './scan-values.ts';

/** The `\.` that may end a COPY. */
const END_MARKER = BACKSLASH | (DOT << 8);

const endsValue = any(`(i32.eq (local.tee $byte ${byte('$end')}) ${step('frameStart')})`, `(i32.eq $byte ${step('enders')})`, `(i32.eq $byte ${step('enders', 4)})`);
const endsPadded = `(i32.eq ${byte('(i32.sub $end 1)')} ${step('padding')})`;
const copy = (offset: number): string => `(v128.store offset=${MEMORY.text + offset} $to (v128.load offset=${offset} $from))`;
const isKind = (kind: number): string => `(i32.eq $kind ${kind})`;
const isLane = (lane: number): string => `(i32.eq $lane ${lane})`;

/** Notes the text from `start` up to a control character or one of the two stops at `stops`, and leaves `$end` there. Needs the locals `$marks` and the v128 `$bytes`. */
const readText = (start: string, stops: string, otherwise: string): string => `
  (local.set $end (i32.sub ${start} 16))
  (loop $search
    (local.set $bytes (v128.load (local.tee $end (i32.add $end 16))))
    (local.set $marks (i8x16.bitmask (v128.or (i8x16.le_u $bytes (v128.load ${MEMORY.lastControl})) (v128.or
      (i8x16.eq $bytes (v128.load offset=${STEP.stops} ${stops}))
      (i8x16.eq $bytes (v128.load offset=${STEP.stops + 16} ${stops}))))))
    (br_if $search (i32.eqz $marks)))
  (local.set $end (i32.add $end (i32.ctz $marks)))
  (br_if ${otherwise} (i32.gt_u (i32.sub $end ${start}) ${step('longest')}))
  (i32.store $cell ${start})
  (i32.store offset=4 $cell (i32.sub $end ${start}))`;

const closeQuotes = (otherwise: string): string => `
  (br_if ${otherwise} (i32.ne ${byte('$end')} ${step('quote')}))
  (br_if ${otherwise} (i32.eq (i32.sub $end $start) ${step('doubtfulLength')}))
  (local.set $end (i32.add $end 1))`;

/** `unusual` is the host's: it reads any other value, and returns the address after it, or −1. */
export const SCAN_ROWS: string = `
(func $unusual (param $step $at $row) (result i32))

(func $standsAt (param $at $expected $length) (result i32) (local $same)
  (loop $more
    (local.set $same (i32.ctz (i32.or (i8x16.bitmask (i8x16.ne (v128.load $at) (v128.load $expected))) 0x10000)))
    (if (i32.ge_u $same $length) (then (return 1)))
    (local.set $at (i32.add $at 16))
    (local.set $expected (i32.add $expected 16))
    (local.set $length (i32.sub $length 16))
    (br_if $more (i32.eq $same 16)))
  0)

;; The general way to read a value. Returns the address after it, or −1.
(func $value (param $step $at $row $index $cell) (result i32) (local $kind $byte $isQuoted $start $end $stops $marks) (local $bytes v128)
  (local.set $kind ${step('kind')})
  (local.set $end $at)
  (if ${isKind(KIND.nothing)} (then (return $at)))
  (block $unusual
    (block $null
      (br_if $null ${isKind(KIND.omitted)})
      (local.set $byte ${byte('$at')})
      (local.set $isQuoted (i32.eq $byte ${step('quote')}))
      (if (i32.or (i32.eq $byte ${step('nullStart')}) (i32.eq $byte ${CR})) (then
        (if (call $standsAt $at ${step('nullText')} ${step('nullLength')}) (then
          (local.set $end (i32.add $at ${step('nullLength')}))
          (br_if $null ${endsValue})))))

      (local.set $start $at)
      (if $isQuoted (then (local.set $start (i32.add $at 1))))
      (if ${isKind(KIND.text)}
        (then
          (local.set $stops (i32.add $step (i32.shl $isQuoted 5)))
          ${readText('$start', '$stops', '$unusual')})
        (else
          (local.set $end -1)
          (if (i32.le_u $kind ${KIND.float4}) (then
            (local.set $end (call $number $step $start $cell (select ${step('points', 4)} ${step('points')} $isQuoted)))))
          (if ${isKind(KIND.timestamp)} (then (local.set $end (call $timestamp $step $start $cell))))
          (if ${isKind(KIND.date)} (then (local.set $end (call $date $start $cell))))
          (if ${isKind(KIND.boolean)} (then (local.set $end (call $boolean $start $cell))))
          (br_if $unusual (i32.lt_s $end 0))))

      (if $isQuoted
        (then ${closeQuotes('$unusual')})
        (else
          (br_if $unusual (i32.lt_u (i32.sub $end $at) ${step('leastBare')}))
          (br_if $unusual (i32.or (i32.eq ${byte('$at')} ${step('padding')}) ${endsPadded}))))
      (if ${endsValue} (then (return $end)))
      (br $unusual))

    (br_if $unusual (i32.eqz ${step('takesNull')}))
    (i64.store $cell (i64.const 0))
    (i32.store8 offset=${MEMORY.nulls} $index 1)
    (i32.store ${MEMORY.hasNulls} 1)
    (return $end))
  (call $unusual $step $at $row))

;; Returns the address after the row, or −1.
(func $row (param $step $at $row) (result i32) (local $lane $index $cell $byte $start $end $marks $run) (local $digits $word i64) (local $bytes v128)
  (loop $next
    (local.set $index (i32.add ${step('cell')} $row))
    (local.set $cell (i32.add (i32.shl $index 3) ${MEMORY.cells}))
    (local.set $lane ${byte(`(i32.add ${step('lanes')} ${byte('$at')})`)})
    (i32.store8 offset=${MEMORY.nulls} $index 0)
    (block $framed
      (block $read
        (block $general
          (block $laneEnded
            (if ${isLane(LANE.text)} (then
              ${readText('$at', '$step', '$general')}
              (br_if $general ${endsPadded})
              (br $laneEnded)))
            (if ${isLane(LANE.integer)} (then
              (local.set $end $at)
              (local.set $digits (i64.const 0))
              ${APPEND_DIGITS}
              (br_if $general (i32.gt_u (i32.sub $end $at) ${MOST_DIGITS}))
              (br_if $general (i64.gt_u $digits (i64.load offset=${STEP.greatest} $step)))
              (f64.store $cell (f64.convert_i64_s $digits))
              (br $laneEnded)))
            (if ${isLane(LANE.quotedText)} (then
              (local.set $start (i32.add $at 1))
              ${readText('$start', '(i32.add $step 32)', '$general')}
              ${closeQuotes('$general')}
              (br $laneEnded)))
            (br_if $general ${isLane(LANE.general)})
            (if ${isLane(LANE.timestamp)}
              (then (local.set $end (call $timestamp $step $at $cell)))
              (else (local.set $end (call $number $step $at $cell ${step('points')}))))
            (br_if $general (i32.lt_s $end 0)))
          (if (i32.eq ${byte('$end')} ${step('shortFrame')}) (then
            (local.set $at (i32.add $end 1))
            (br $framed)))
          (br_if $read ${endsValue}))
        (local.set $end (call $value $step $at $row $index $cell))
        ${declineIf('(i32.lt_s $end 0)')})
      (if (i32.eq ${byte('$end')} ${step('optional')}) (then (local.set $end (i32.add $end 1))))
      (if (i32.ne ${byte('$end')} ${step('shortFrame')}) (then
        ${declineIf(`(i32.eqz (call $standsAt $end ${step('frame')} ${step('frameLength')}))`)}))
      (local.set $at (i32.add $end ${step('frameLength')})))
    (if ${step('isLast')} (then (return $at)))
    (local.set $step (i32.add $step ${STEP.size}))
    (br $next))
  (unreachable))

;; Reads rows until each layout in turn has declined the same one, and returns how many.
(func $rows (param $at $most $layouts) (result i32) (local $row $layout $declined $end)
  (loop $next
    (if ${any('(i32.eq $row $most)', `(i32.ge_s $at (i32.load ${MEMORY.stopAt}))`, '(i32.eq $declined $layouts)', `(i32.eq (i32.load16_u $at) ${END_MARKER})`)}
      (then (return $row)))
    (local.set $end (call $row (i32.load offset=${MEMORY.layouts} (i32.shl $layout 2)) $at $row))
    (if (i32.lt_s $end 0)
      (then
        (local.set $declined (i32.add $declined 1))
        (local.set $layout (i32.rem_u (i32.add $layout 1) $layouts)))
      (else
        (i32.store offset=${MEMORY.rows} (i32.shl $row 3) $end)
        (i32.store offset=${MEMORY.rows + 4} (i32.shl $row 3) $layout)
        (local.set $declined 0)
        (local.set $at $end)
        (local.set $row (i32.add $row 1))))
    (br $next))
  (unreachable))

;; Joins the texts of some cells, and notes where each ends, counting from $base. Returns their length.
(func $gather (param $cell $count $base) (result i32) (local $row $used $from $to)
  (loop $next
    (local.set $from (i32.load $cell))
    (local.set $to $used)
    (local.set $used (i32.add $used (i32.load offset=4 $cell)))
    (loop $copy
      ${copy(0)} ${copy(16)}
      (if (i32.gt_u (i32.sub $used $to) 32) (then ${copy(32)} ${copy(48)} ${copy(64)} ${copy(80)}))
      (local.set $from (i32.add $from 96))
      (br_if $copy (i32.lt_u (local.tee $to (i32.add $to 96)) $used)))
    (i32.store offset=${MEMORY.offsets} (i32.shl $row 2) (i32.add $base $used))
    (local.set $cell (i32.add $cell 8))
    (br_if $next (i32.lt_u (local.tee $row (i32.add $row 1)) $count)))
  $used)
`;
