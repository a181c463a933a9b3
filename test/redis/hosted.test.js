import { testHostedRedis } from "./cases.js";

testHostedRedis("the system's Redis");
