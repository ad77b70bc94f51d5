import { testCases } from './run.ts';

testCases('unoptimized');
