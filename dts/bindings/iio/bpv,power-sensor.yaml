# SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause)
%YAML 1.2
---
$id: http://devicetree.org/schemas/iio/bpv,power-sensor.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: Sensor in the power feed of another machine

maintainers:
  - bpv maintainers <bpv@example.invalid>

description: |
  A shunt, an amplifier or an isolated sensor that sits in the supply of a
  separate machine and whose output goes to a channel of an ADC. There is one
  node for each such machine. Where the channel measures a voltage and there is
  a shunt, the machine draws

    voltage * sense-gain-div / (sense-gain-mult * shunt)

properties:
  compatible:
    const: bpv,power-sensor

  io-channels:
    maxItems: 1
    description: The ADC channel that the sensor is wired to.

  label:
    description: The name of the machine whose supply is measured.

  shunt-resistor-micro-ohms:
    description:
      The resistance that turns the current into a voltage. For a Hall sensor,
      its sensitivity in microvolts per ampere. Absent if the channel itself
      measures current or power.
    minimum: 1

  sense-gain-mult:
    $ref: /schemas/types.yaml#/definitions/uint32
    description: The numerator of the gain between the sensor and the ADC.
    minimum: 1
    default: 1

  sense-gain-div:
    $ref: /schemas/types.yaml#/definitions/uint32
    description: The denominator of the gain between the sensor and the ADC.
    minimum: 1
    default: 1

required:
  - compatible
  - io-channels
  - label

additionalProperties: false

examples:
  - |
    power-sensor {
        compatible = "bpv,power-sensor";
        io-channels = <&adc 0>;
        label = "router";
        shunt-resistor-micro-ohms = <20000>;
        sense-gain-mult = <50>;
    };
...
