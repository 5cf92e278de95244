import os
import unittest

from harness import DEVICE, MIB, SANITIZED, Case, host


class Probe(Case):
    def test_devices_are_listed_by_name(self):
        listing = self.tactus("devices")
        self.assertEqual(listing.json["devices"][0]["id"], "cl:0")
        self.assertIn(listing.json["devices"][0]["name"], listing.stdout)

    @unittest.skipIf(SANITIZED, "a sanitizer replaces the allocator that is being probed")
    def test_finds_the_known_allocator_and_report_uses_it(self):
        device = self.device()
        profile = self.tactus("probe", "-d", DEVICE, "-o", "saved.profile").json
        found = [profile[key] for key in ("granularity_bytes", "large_multiple_bytes", "lazy")]
        if "NVIDIA" in device["platform"]:
            self.assertEqual(found, [512, 2 * MIB, True])
            self.assertEqual((profile["pool_bytes"], profile["fixed_pools"]), (2 * MIB, True))
        elif "Portable" in device["platform"]:
            self.assertEqual(found, [128, os.sysconf("SC_PAGESIZE"), True])
            # The C library pads each growth of its heap by 128 KiB.
            self.assertTrue(128 << 10 <= profile["pool_bytes"] <= 256 << 10, profile)
            self.assertFalse(profile["fixed_pools"])
        else:
            self.skipTest("this driver's allocator has not been measured independently")
        self.assertIsInstance(profile["validation"]["max_error_bytes"], int)

        cached = self.report_of(host("trace_host", "every_kind"))
        given = self.tactus("report", "--profile", "saved.profile").json
        self.assertEqual(cached["peak_real_bytes"], profile["pool_bytes"])
        self.assertEqual(given["peak_real_bytes"], profile["pool_bytes"])
