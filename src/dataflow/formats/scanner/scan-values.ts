// Each function reads a value in its plain form at `$at` into the cell at `$cell`, and returns the address after it, or −1.
// They accept only what JSON and PostgreSQL both allow: no plus sign, leading zero or bare point, and ISO 8601.
import { COLON, DOT, MINUS, PLUS, SPACE, ZERO } from '../ascii.ts';
import { KIND, MEMORY, STEP } from './memory.ts';

const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
/** More could overflow an i64. */
export const MOST_DIGITS = 18;
const MOST_OFFSET_HOURS = 15;
/** Further from 1970, microseconds need a bigint. */
const MOST_SECONDS = 9e9;
/** Fails the range check of every part of a date or time. */
const NOT_DIGITS = 10_000;

export const byte = (address: string, offset = 0): string => `(i32.load8_u offset=${offset} ${address})`;
/** A field of the step at `$step`. */
export const step = (name: keyof typeof STEP, offset = 0): string => `(i32.load offset=${STEP[name] + offset} $step)`;
export const any = (...tests: string[]): string => tests.reduce((all, test) => `(i32.or ${all} ${test})`);
export const declineIf = (...tests: string[]): string => tests.map((test) => `(if ${test} (then (return -1)))`).join(' ');
const tenTo = (power: string): string => `(i64.load offset=${MEMORY.powers} (i32.shl ${power} 3))`;
const word = (text: string): number => Buffer.from(text).readInt32LE();

/** Needs the locals `$tens` and `$ones`. */
const twoDigits = (offset: number): string => `(select
  (i32.add (i32.mul (local.tee $tens (i32.sub ${byte('$at', offset)} ${ZERO})) 10) (local.tee $ones (i32.sub ${byte('$at', offset + 1)} ${ZERO})))
  ${NOT_DIGITS} (i32.and (i32.le_u $tens 9) (i32.le_u $ones 9)))`;

/** Appends any digits at `$end` to the i64 `$digits`, eight at a time, and moves `$end` past them. Needs the locals `$run` and the i64 `$word`. */
export const APPEND_DIGITS: string = `
  (block $ended (loop $more
    (local.set $word (i64.xor (i64.load $end) (i64.const 0x3030303030303030)))
    ;; The sum sets the top bit of the first byte that is over 9.
    (local.set $run (i32.shr_u (i32.wrap_i64 (i64.ctz
      (i64.and (i64.or (i64.add $word (i64.const 0x7676767676767676)) $word) (i64.const 0x8080808080808080)))) 3))
    (br_if $ended (i32.eqz $run))
    (local.set $word (i64.shl $word (i64.extend_i32_s (i32.sub 64 (i32.shl $run 3)))))
    ;; Neighbours join into numbers of two digits, then of four, then of eight.
    (local.set $word (i64.and (i64.shr_u (i64.mul $word (i64.const ${10 * 2 ** 8 + 1})) (i64.const 8)) (i64.const 0x00ff00ff00ff00ff)))
    (local.set $word (i64.and (i64.shr_u (i64.mul $word (i64.const ${100 * 2 ** 16 + 1})) (i64.const 16)) (i64.const 0x0000ffff0000ffff)))
    (local.set $word (i64.shr_u (i64.mul $word (i64.const ${10_000 * 2 ** 32 + 1})) (i64.const 32)))
    (local.set $digits (i64.add (i64.mul $digits ${tenTo('$run')}) $word))
    (local.set $end (i32.add $end $run))
    (br_if $more (i32.eq $run 8))))`;

export const SCAN_VALUES: string = `
;; Dividing one exact number by another rounds correctly, so the step limits both the digits and the power of ten.
(func $number (param $step $at $cell $point) (result i32) (local $first $end $count $scale $run) (local $digits $word i64) (local $value f64)
  (local.set $first $at)
  (if (i32.eq ${byte('$at')} ${MINUS}) (then (local.set $first (i32.add $at 1))))
  (local.set $end $first)
  ${APPEND_DIGITS}
  (local.set $count (i32.sub $end $first))
  ${declineIf('(i32.eqz $count)', `(i32.and (i32.eq ${byte('$first')} ${ZERO}) (i32.gt_u $count 1))`)}
  (if (i32.eq ${byte('$end')} $point) (then
    (local.set $scale (local.tee $end (i32.add $end 1)))
    ${APPEND_DIGITS}
    (local.set $scale (i32.sub $end $scale))
    ${declineIf('(i32.eqz $scale)', `(i32.gt_u $scale ${step('longest')})`)}))
  ${declineIf(`(i32.gt_u (i32.add $count $scale) ${MOST_DIGITS})`, `(i64.gt_u $digits (i64.load offset=${STEP.greatest} $step))`)}
  (local.set $value (f64.convert_i64_s $digits))
  (if $scale (then (local.set $value (f64.div $value (f64.convert_i64_s ${tenTo('$scale')})))))
  (if (i32.eq ${step('kind')} ${KIND.float4}) (then (local.set $value (f64.promote_f32 (f32.demote_f64 $value)))))
  (if (i32.ne $first $at) (then
    ;; Only a float has a negative zero.
    (local.set $value (select (f64.sub (f64.convert_i32_s 0) $value) (f64.neg $value) (i32.eq ${step('kind')} ${KIND.integer})))))
  (f64.store $cell $value)
  $end)

;; Gives 1 or 0. Only the spellings longer than a byte are JSON.
(func $boolean (param $at $cell) (result i32) (local $first $isTrue)
  (local.set $first ${byte('$at')})
  (local.set $isTrue (i32.or (i32.eq $first ${word('true') & 0xff}) (i32.eq $first ${ZERO + 1})))
  ${declineIf(`(i32.eqz ${any('$isTrue', `(i32.eq $first ${word('false') & 0xff})`, `(i32.eq $first ${ZERO})`)})`)}
  (f64.store $cell (f64.convert_i32_s $isTrue))
  (if (i32.eq (i32.load $at) ${word('true')}) (then (return (i32.add $at 4))))
  (i32.add $at (select 5 1 (i32.and (i32.eq (i32.load $at) ${word('fals')}) (i32.eq (i32.load offset=1 $at) ${word('alse')})))))

;; Leaves the days since 1970 as an i32.
(func $days (param $at $cell) (result i32) (local $year $month $day $length $tens $ones)
  (local.set $year (i32.add (i32.mul ${twoDigits(0)} 100) ${twoDigits(2)}))
  (local.set $month ${twoDigits(5)})
  (local.set $day ${twoDigits(8)})
  ;; Long and short months take turns, and change places in August.
  (local.set $length (i32.add 30 (i32.and (i32.add $month (i32.shr_u $month 3)) 1)))
  (if (i32.eq $month 2) (then
    (local.set $length (i32.add 28 (i32.eqz (i32.rem_u $year (select 4 400 (i32.rem_u $year 100))))))))
  ${declineIf(`(i32.ne ${byte('$at', 4)} ${MINUS})`, `(i32.ne ${byte('$at', 7)} ${MINUS})`)}
  ${declineIf('(i32.ge_u (i32.sub $year 1) 9999)', '(i32.ge_u (i32.sub $month 1) 12)', '(i32.ge_u (i32.sub $day 1) $length)')}
  ;; In years that begin with March, the leap day comes last. 1970 began on day 719,469 of those.
  (local.set $year (i32.sub $year (i32.le_u $month 2)))
  (local.set $day (i32.add $day (i32.div_u (i32.add (i32.mul (i32.rem_u (i32.add $month 9) 12) 153) 2) 5)))
  (local.set $day (i32.add $day (i32.add (i32.sub (i32.div_u $year 4) (i32.div_u $year 100)) (i32.div_u $year 400))))
  (i32.store $cell (i32.sub (i32.add (i32.mul $year 365) $day) 719469))
  (i32.add $at ${'YYYY-MM-DD'.length}))

(func $date (param $at $cell) (result i32)
  (call $days $at $cell)
  (f64.store $cell (f64.convert_i32_s (i32.load $cell))))

;; Neighbouring rows mostly share their minute, so the step remembers the last.
(func $minute (param $step $at $cell) (result i32) (local $hour $minute $tens $ones) (local $seconds i64)
  (local.set $hour ${twoDigits(11)})
  (local.set $minute ${twoDigits(14)})
  ${declineIf(`(i32.and (i32.ne ${byte('$at', 10)} ${SPACE}) (i32.ne ${byte('$at', 10)} ${LETTER_T}))`, `(i32.ne ${byte('$at', 13)} ${COLON})`)}
  ${declineIf('(i32.gt_u $hour 23)', '(i32.gt_u $minute 59)', '(i32.lt_s (call $days $at $cell) 0)')}
  (local.set $seconds (i64.add
    (i64.mul (i64.extend_i32_s (i32.load $cell)) (i64.const 86400))
    (i64.extend_i32_s (i32.mul (i32.add (i32.mul $hour 60) $minute) 60))))
  ${declineIf(`(i64.gt_s $seconds (i64.const ${MOST_SECONDS}))`, `(i64.lt_s $seconds (i64.const ${-MOST_SECONDS}))`)}
  (i64.store offset=${STEP.minute} $step $seconds)
  (v128.store offset=${STEP.minuteText} $step (v128.load $at))
  (i32.add $at ${'YYYY-MM-DD HH:MM'.length}))

(func $timestamp (param $step $at $cell) (result i32) (local $second $end $run $count $sign $hours $minutes $tens $ones) (local $fraction $digits $word i64)
  (if (v128.any_true (v128.xor (v128.load $at) (v128.load offset=${STEP.minuteText} $step))) (then
    ${declineIf('(i32.lt_s (call $minute $step $at $cell) 0)')}))
  (local.set $second ${twoDigits(17)})
  ${declineIf(`(i32.ne ${byte('$at', 16)} ${COLON})`, '(i32.gt_u $second 59)')}
  (local.set $at (i32.add $at ${'YYYY-MM-DD HH:MM:SS'.length}))
  (if (i32.eq ${byte('$at')} ${DOT}) (then
    (local.set $end (local.tee $at (i32.add $at 1)))
    ${APPEND_DIGITS}
    (local.set $count (i32.sub $end $at))
    ${declineIf('(i32.eqz $count)', `(i32.gt_u $count ${step('longest')})`)}
    (local.set $fraction (i64.mul $digits ${tenTo('(i32.sub 6 $count)')}))
    (local.set $at $end)))

  (local.set $sign (i32.sub (i32.eq ${byte('$at')} ${PLUS}) (i32.eq ${byte('$at')} ${MINUS})))
  (if $sign
    (then
      (local.set $hours ${twoDigits(1)})
      (local.set $at (i32.add $at 3))
      (if (i32.eq ${byte('$at')} ${COLON}) (then
        (local.set $minutes ${twoDigits(1)})
        (local.set $at (i32.add $at 3))))
      ${declineIf(`(i32.gt_u $hours ${MOST_OFFSET_HOURS})`, '(i32.gt_u $minutes 59)')}
      ;; A type without a zone checks the offset and then ignores it, as in PostgreSQL.
      (if ${step('withZone')} (then
        (local.set $second (i32.sub $second (i32.mul (i32.mul $sign 60) (i32.add (i32.mul $hours 60) $minutes)))))))
    (else (if (i32.eq ${byte('$at')} ${LETTER_Z})
      (then (local.set $at (i32.add $at 1)))
      (else ${declineIf(step('needsOffset'))}))))
  (f64.store $cell (f64.convert_i64_s (i64.add $fraction
    (i64.mul (i64.add (i64.load offset=${STEP.minute} $step) (i64.extend_i32_s $second)) (i64.const 1000000)))))
  $at)
`;
