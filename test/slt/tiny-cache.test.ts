import { testCases } from './run.ts';

testCases('tiny-cache');
